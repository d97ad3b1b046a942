#!/bin/sh
# Fails if a file in src/ includes a header of a higher layer. Arguments: the layers, lowest first.
status=0
while [ $# -gt 1 ]; do
  layer=$1
  shift
  for higher in "$@"; do
    if grep -rn "#include \"$higher/" "src/$layer"; then
      echo "src/$layer must not include src/$higher" >&2
      status=1
    fi
  done
done
if grep -rn '#include "watermark/' src/tracked; then
  echo "one mode must not include another" >&2
  status=1
fi
exit $status
