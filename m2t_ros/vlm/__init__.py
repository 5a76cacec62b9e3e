"""The vision-language model, its back ends, and the answers that need it."""
