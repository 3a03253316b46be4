from fifc.cli import main

main(prog_name="fifc")
