from prehospital.cli import main

main()
