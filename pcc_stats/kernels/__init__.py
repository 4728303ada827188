"""The compiled core. Kernels take and return arrays; checks, names and warnings stay in Python."""
