if __name__ == "__main__":
    # Worker processes load this file too, and must not pay for the server's imports.
    from gateway_common.starting import importing

    with importing():
        from gateway_parsing.server import main

    main()
