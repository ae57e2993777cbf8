"""Everything Permanencia computes. No Qt, no pyplot, no network."""
