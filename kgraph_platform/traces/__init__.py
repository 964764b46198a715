"""Turns spans into evidence: trace files, the OTLP receiver, and pairing."""
