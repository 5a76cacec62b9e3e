"""Converts camera messages, bags, videos and data sets to frames: decoding, synchronisation and TF."""
