from stanchion.cli.main import main

raise SystemExit(main())
