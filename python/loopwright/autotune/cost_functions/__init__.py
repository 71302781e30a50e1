"""Ready-made cost functions: `generic` for any program, `python`, `opencl` and `cuda`."""
