# paired.py compiles this itself, for the machine that it measures. The target is here for the linter.
add_executable(fma_peak EXCLUDE_FROM_ALL fma_peak.c)
