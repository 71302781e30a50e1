import subprocess
import sys

from bench.pipelines.compare import main

if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"pipelines: {error}")
    except KeyboardInterrupt:
        sys.exit("pipelines: interrupted")
