from gateway_browser.server import main

main()
