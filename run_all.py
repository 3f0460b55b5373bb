"""Run the studies and render their reports. `python run_all.py --help` lists the options."""

import sys

from phenotree.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
