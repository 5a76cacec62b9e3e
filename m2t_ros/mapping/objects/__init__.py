"""From observations to map objects: association, estimation, suppression and change detection."""
