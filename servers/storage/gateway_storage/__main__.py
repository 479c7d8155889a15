from gateway_common.starting import importing

with importing():
    from gateway_storage.server import main

main()
