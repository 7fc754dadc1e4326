from cotgraph.cli import main

raise SystemExit(main())
