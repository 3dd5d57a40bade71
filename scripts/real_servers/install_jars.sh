#!/usr/bin/env bash
# Prints the folder of a server's jars, after fetching them with Maven if need be.
#
#   install_jars.sh NAME VERSION POM     the POM reads the version as NAME.version
set -euo pipefail
readonly name=$1 version=$2 pom=$3
readonly jars=${XDG_CACHE_HOME:-$HOME/.cache}/gemel/$name-$version

if [[ ! -d $jars ]]; then
  echo "Installing $name $version into $jars" >&2
  # Maven writes beside its file.
  mkdir -p "$jars.part"
  cp "$pom" "$jars.part"
  mvn --batch-mode --quiet --file "$jars.part/pom.xml" dependency:copy-dependencies \
    "-D$name.version=$version" "-DoutputDirectory=$jars.part" >&2
  mv "$jars.part" "$jars"
fi
echo "$jars"
