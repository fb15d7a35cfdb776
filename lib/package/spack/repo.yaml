repo:
  namespace: umprof
