#!/bin/sh
# Installs Permanencia for the current user, or removes it. Studies and settings are always kept.
set -eu

source_directory=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
data_directory=${XDG_DATA_HOME:-$HOME/.local/share}
install_directory=$data_directory/permanencia
command_link=$HOME/.local/bin/permanencia
desktop_entry=$data_directory/applications/permanencia.desktop
mime_file=$data_directory/mime/packages/permanencia.xml
icon_file=$data_directory/icons/hicolor/scalable/apps/permanencia.svg
# Only these are ever removed from the install directory: the user may have saved a study there.
program_files='permanencia permanencia-window _internal licences install.sh'

fail() {
    printf '%s\n' "$1" >&2
    exit 1
}

is_same_file() {
    # shellcheck disable=SC3013
    [ "$1" -ef "$2" ]
}

require_closed() {
    for executable in /proc/[0-9]*/exe; do
        if is_same_file "$executable" "$install_directory/permanencia" ||
            is_same_file "$executable" "$install_directory/permanencia-window"; then
            fail "Permanencia is open. Close it and try again."
        fi
    done
}

remove_program() {
    for name in $program_files; do rm -rf "${install_directory:?}/$name"; done
}

copy_program() {
    # Remove the old version only after the new one is fully copied, in case the disk is full.
    mkdir -p "$install_directory"
    staging_directory=$(mktemp -d "$install_directory/.installing-XXXXXX")
    trap 'rm -rf "$staging_directory"' EXIT
    trap 'exit 1' HUP INT TERM
    for name in $program_files; do cp -RP "$source_directory/$name" "$staging_directory/"; done
    remove_program
    for name in $program_files; do mv "$staging_directory/$name" "$install_directory/"; done
}

add_to_desktop() {
    mkdir -p "${desktop_entry%/*}" "${mime_file%/*}" "${icon_file%/*}"
    cp "$install_directory/_internal/resources/icons/permanencia.svg" "$icon_file"
    # A desktop entry escapes twice: once for the command, and once more for the value.
    escaped_directory=$(printf '%s' "$install_directory" |
        sed -e 's/["`$\\]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
    cat >"$desktop_entry" <<END
[Desktop Entry]
Type=Application
Name=Permanencia
Comment=Student retention studies
Comment[es]=Estudios de permanencia estudiantil
Comment[pt]=Estudos de permanência estudantil
Exec="$escaped_directory/permanencia-window" %f
Icon=permanencia
Categories=Office;
MimeType=application/x-permanencia;
StartupWMClass=Permanencia
END
    cat >"$mime_file" <<END
<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-permanencia">
    <comment>Permanencia study</comment>
    <comment xml:lang="es">Estudio de Permanencia</comment>
    <comment xml:lang="pt">Estudo do Permanencia</comment>
    <icon name="permanencia"/>
    <glob pattern="*.permanencia"/>
  </mime-type>
</mime-info>
END
}

refresh_desktop() {
    update-mime-database "$data_directory/mime" &&
        update-desktop-database "$data_directory/applications"
}

is_link_installed() {
    [ "$(readlink "$command_link")" = "$install_directory/permanencia" ]
}

install() {
    [ -d "$source_directory/_internal" ] ||
        fail "Extract the whole archive, and run its install.sh."
    require_closed
    is_same_file "$source_directory" "$install_directory" || copy_program
    add_to_desktop
    refresh_desktop || echo "A double click on a study may not open it on this desktop." >&2
    mkdir -p "${command_link%/*}"
    is_link_installed || ln -sT "$install_directory/permanencia" "$command_link" ||
        printf '%s\n' \
            "$command_link was left as it is. The command is $install_directory/permanencia." >&2
    printf '%s\n' "Permanencia is in the applications menu. To remove it, run:" \
        "  sh \"$install_directory/install.sh\" --uninstall"
}

uninstall() {
    [ -d "$install_directory" ] || fail "Permanencia is not installed for this user."
    require_closed
    if is_link_installed; then rm "$command_link"; fi
    rm -f "$desktop_entry" "$mime_file" "$icon_file"
    refresh_desktop || true
    remove_program
    rmdir --ignore-fail-on-non-empty "$install_directory"
    echo "Permanencia was removed. Your studies, settings and unsaved work were kept."
}

case "$*" in
'') install ;;
--uninstall) uninstall ;;
*) fail "Usage: sh install.sh [--uninstall]" ;;
esac
