from ccbert_hook.cli.main import main

main()
