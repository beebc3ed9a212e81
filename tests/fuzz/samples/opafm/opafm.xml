<?xml version="1.0" encoding="utf-8"?>
<Config><Common>
<Applications><Application><Name>S</Name><Select>SA</Select><ServiceIDRange>1-2</ServiceIDRange>
<MGIDMasked>0:0*0:0</MGIDMasked></Application></Applications>
<DeviceGroups><DeviceGroup><Name>A</Name><Select>All</Select><NodeDesc>n*[01-2]:[1]</NodeDesc></DeviceGroup>
<DeviceGroup><Name>B</Name><IncludeGroup>A</IncludeGroup><PortGUID>0x31</PortGUID></DeviceGroup></DeviceGroups>
<VirtualFabrics><VirtualFabric><Name>V</Name><PKey>0x7fff</PKey><QOS>1</QOS><Bandwidth>9%</Bandwidth>
<HoqLife>8ms</HoqLife><Member>B</Member><Application>S</Application></VirtualFabric></VirtualFabrics>
<Sm><RoutingAlgorithm>dor</RoutingAlgorithm>
<MeshTorusTopology><Dimension><PortPair>1,2</PortPair></Dimension></MeshTorusTopology>
<Multicast><MulticastGroup><MGID>0xff12000000000000:1</MGID><Rate>25g</Rate></MulticastGroup></Multicast></Sm>
</Common><Fm/></Config>
