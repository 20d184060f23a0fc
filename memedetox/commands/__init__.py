"""One module for each command. Each imports PyTorch and Faust only when it runs."""
