from evalframe._cli.main import main

main()
