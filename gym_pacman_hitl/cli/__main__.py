import sys

from gym_pacman_hitl.cli import main

sys.exit(main())
