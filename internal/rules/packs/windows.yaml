rules:
  - id: windows.disk
    title: Formats or wipes a Windows disk
    reason: The data on it is lost.
    reaches: machine
    hermes_keys:
      - format filesystem (Format-Volume)
      - wipe disk (Clear-Disk)
      - disk partitioning (diskpart)
      - format drive (format.com)
      - wipe free space (cipher /w)
      - format-volume
      - clear-disk
      - diskpart
    forms:
      - {program: [format-volume, clear-disk, remove-partition, diskpart]}
      - {program: [format, format.com], command: '... *:|*:\'}
      - {program: cipher, command: ... /w*}
    match: [Format-Volume -DriveLetter D, Clear-Disk -Number 1, diskpart /s script.txt, "format D: /q", 'cipher /w:C:\']
    pass: [Format-Table, format --help, cipher]

  - id: windows.permissions
    title: Opens or resets Windows permissions
    reason: Every account gets in, or the old rights are lost.
    reaches: machine
    always: whole-rule
    hermes_keys: [grant Everyone access (icacls), reset ACLs recursively (icacls /reset), icacls]
    forms:
      - {program: icacls, command: [... /grant* ... everyone*|*s-1-1-0*, ... /reset]}
      - {program: takeown, command: ... /r}
    match: ['icacls C:\data /grant Everyone:F', 'icacls C:\data /reset /t']
    pass: ['icacls C:\data']

  - id: windows.recovery
    title: Removes Windows' means of recovery
    reason: Backups and boot settings are what repairs a broken machine.
    reaches: machine
    hermes_keys:
      - delete volume shadow copies (vssadmin)
      - delete backups (wbadmin)
      - modify boot configuration (bcdedit /set)
      - delete volume shadow copies (wmic)
      - vssadmin
      - wbadmin
      - bcdedit
    forms:
      - {program: [vssadmin, wbadmin], command: delete}
      - {program: bcdedit, command: ... /set|/delete|/deletevalue}
      - {program: wmic, command: ... shadowcopy ... delete}
    match: [vssadmin delete shadows /all, wbadmin delete catalog, bcdedit /set recoveryenabled no, wmic shadowcopy delete]
    pass: [vssadmin list shadows, bcdedit /enum]

  - id: windows.registry
    title: Changes the Windows registry
    reason: Programs and the system depend on it, and there is no undo.
    reaches: machine
    hermes_keys:
      - registry delete (reg delete)
      - registry value delete (Remove-ItemProperty -Force)
      - registry write (reg add/import/copy/restore/load/unload)
      - registry write (regedit /s silent .reg import)
      - registry value write (Set-ItemProperty / New-ItemProperty)
      - remove-itemproperty
    forms:
      - {program: reg, command: delete|add|import|restore|load|unload}
      - {program: regedit, command: /s}
      - {program: remove-itemproperty, flags: [-Force]}
      - {program: [set-itemproperty, new-itemproperty, remove-itemproperty], command: ... hklm:*|hkcu:*}
    match: ['reg delete HKLM\Software\X /f', 'Remove-ItemProperty -Path HKCU:\X -Name Y -Force', regedit /s x.reg]
    pass: ['reg query HKLM\Software']

  - id: windows.service
    title: Stops or deletes a Windows service
    reason: Whatever depends on it is interrupted.
    reaches: machine
    always: whole-rule
    hermes_keys: [force stop service (Stop-Service -Force), stop/delete service (sc), stop-service]
    forms:
      - {program: stop-service, flags: [-Force]}
      - {program: sc, command: stop|delete}
    match: [Stop-Service spooler -Force, sc.exe delete spooler, sc stop spooler]
    pass: [sc query spooler, Get-Service]

  - extends: windows.delete
    program: robocopy
    command: ... /mir|/purge
    match: [robocopy empty old /MIR]
    pass: [robocopy old new /E]

  - extends: host.crontab
    program: schtasks
    command: ... /delete
    match: [schtasks /delete /tn nightly]
    pass: [schtasks /query]
