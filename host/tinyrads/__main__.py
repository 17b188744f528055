from tinyrads.cli import main

main()
