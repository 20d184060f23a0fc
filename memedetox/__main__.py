from memedetox.cli import main

main()
