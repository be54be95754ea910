from hierapp.cli import main

raise SystemExit(main())
