<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-hierapp-project">
    <comment>hierapp project</comment>
    <icon name="hierapp"/>
    <glob pattern="*.hier"/>
  </mime-type>
</mime-info>
