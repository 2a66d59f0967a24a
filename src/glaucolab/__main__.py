from glaucolab.cli import main

main()
