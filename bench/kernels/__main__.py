import subprocess
import sys

import loopwright
from bench.common import paired
from bench.kernels.compare import main

if __name__ == "__main__":
    try:
        main()
    except (loopwright.Error, paired.ContenderError, subprocess.CalledProcessError) as error:
        sys.exit(f"kernels: {error}")
    except KeyboardInterrupt:
        sys.exit("kernels: interrupted")
