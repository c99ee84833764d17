<?xml version="1.0" encoding="utf-8"?>
<Events><Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System><EventID>1</EventID><TimeCreated SystemTime='2024-01-31T14:05:09.123456700Z'/><Channel>Microsoft-Windows-Sysmon/Operational</Channel><Computer>ws01.example.com</Computer></System><EventData><Data Name='CommandLine'>cmd /c whoami &gt; out.txt</Data></EventData></Event>
<Event>
  <System>
    <EventID>501</EventID>
    <TimeCreated SystemTime="2024-01-31T14:05:10Z" />
    <Channel>AD FS/Admin</Channel>
    <Computer>sts01.example.com</Computer>
  </System>
  <UserData><Event><EventData><Data>nested</Data></EventData></Event></UserData>
</Event></Events>
