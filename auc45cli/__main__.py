from auc45cli.cli.main import main

main()
