#!/usr/bin/env bash
# check-manifests.sh FOLDER: checks a filled formula, and each winget manifest against the published
# schema that its first line names. WINGET_SCHEMAS may name a folder with copies of those.
set -euo pipefail
folder=${1:?usage: check-manifests.sh FOLDER}

ruby -c "$folder/shell-use.rb"
for manifest in "$folder"/*.shell-use{,.installer,.locale.en-US}.yaml; do
    schema=$(sed -n '1s/.*schema=//p' "$manifest")
    if [[ -n ${WINGET_SCHEMAS-} ]]; then schema=$WINGET_SCHEMAS/${schema##*/}; fi
    check-jsonschema --schemafile "$schema" "$manifest"
done
