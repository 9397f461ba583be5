<root>
  <head>
    <bussiness>finance</bussiness>
    <servicename>invoice</servicename>
    <sender>sales</sender>
    <status>new</status>
  </head>
  <body>
    <id>1001</id>
    <category>request</category>
    <from>sales</from>
    <content>发票 2027-001</content>
  </body>
</root>
