#!/bin/sh
# Makes apt.conf, for a root of its own with no sources, and slow.deb. Its script leaves a line
# unfinished while it works, and then asks a question.
set -eu
mkdir -p package/DEBIAN root/etc/apt/apt.conf.d root/etc/apt/preferences.d root/var/log/apt \
    root/var/lib/dpkg root/var/lib/apt/lists/partial root/var/cache/apt/archives/partial
touch root/var/lib/dpkg/status root/etc/apt/sources.list
printf '%s\n' 'Package: slow' 'Version: 1' 'Architecture: all' 'Maintainer: test' 'Description: test' \
    >package/DEBIAN/control
cat >package/DEBIAN/postinst <<'END'
#!/bin/sh
printf 'Building cache: '; sleep 1.5; echo done
printf 'Keep the cache? '; read answer; echo 'cache kept'
END
chmod 755 package/DEBIAN package/DEBIAN/postinst
dpkg-deb --root-owner-group --build package slow.deb >/dev/null
cat >apt.conf <<END
Dir "$PWD/root";
Dir::State::status "$PWD/root/var/lib/dpkg/status";
APT::Sandbox::User "root";
DPkg::Options { "--root=$PWD/root"; "--log=$PWD/dpkg.log"; "--force-script-chrootless"; };
END
