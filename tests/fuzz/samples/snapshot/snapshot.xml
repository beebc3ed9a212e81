<?xml version="1.0" encoding="utf-8" ?>
<Snapshot stats="0"><Nodes>
<Node><NodeDesc>a &amp; b</NodeDesc><NodeGUID>0x30</NodeGUID><NodeType_Int>1</NodeType_Int><NumPorts>1</NumPorts>
<PortInfo><PortNum>1</PortNum><GUID>0x31</GUID><LID>0x10000</LID><MTUSupported>8192</MTUSupported>
<LinkWidthActive_Int>8</LinkWidthActive_Int><LinkSpeedActive_Int>2</LinkSpeedActive_Int></PortInfo></Node>
<Node><NodeGUID>0x10</NodeGUID><NodeType_Int>2</NodeType_Int><NumPorts>48</NumPorts>
<PortInfo><PortNum>0</PortNum><GUID>0x10</GUID><LID>2</LID></PortInfo>
<SwitchInfo><LinearFDBCap>1024</LinearFDBCap></SwitchInfo></Node></Nodes>
<SMs><SM><PortGUID>0x10</PortGUID><State_Int>3</State_Int></SM></SMs><Links>
<Link><From><NodeGUID>0x30</NodeGUID><PortNum>1</PortNum></From>
<To><NodeGUID>0x10</NodeGUID><PortNum>48</PortNum></To></Link></Links></Snapshot>
