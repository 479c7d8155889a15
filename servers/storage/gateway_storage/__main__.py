from gateway_storage.server import main

main()
