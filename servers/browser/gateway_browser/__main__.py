from gateway_common.starting import importing

with importing():
    from gateway_browser.server import main

main()
