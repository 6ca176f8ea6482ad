"""What the benchmark times: layouts, calls and training steps."""
