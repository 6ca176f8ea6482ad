"""Random calls, valid and not, compared with aten's. Run it with scripts/fuzz."""
