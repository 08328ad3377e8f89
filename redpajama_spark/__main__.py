from redpajama_spark.cli import main

main()
