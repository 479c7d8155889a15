if __name__ == "__main__":
    # Each worker loads this file, and has no use for the MCP SDK.
    from gateway_common.starting import importing

    with importing():
        from gateway_crawl.server import main

    main()
