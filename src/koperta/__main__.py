from koperta.cli.main import main

raise SystemExit(main())
