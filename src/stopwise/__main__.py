from stopwise.cli import main

main()
