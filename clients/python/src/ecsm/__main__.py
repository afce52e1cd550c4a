from ecsm.cli import main

main()
