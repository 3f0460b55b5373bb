from phenotree.cli import main

main()
