"""What scripts/wheel runs: builds one manylinux wheel for many versions of torch."""
