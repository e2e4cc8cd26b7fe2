<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's stock shared-memory segment is 512 kB, so it loses most best-effort clouds, even on
     one host. It is the sender that needs a larger one: point FASTRTPS_DEFAULT_PROFILES_FILE at
     this file in your LiDAR driver's environment. If you confine ROS to localhost, use
     fastdds_localhost.xml instead: the UDP transport here is open to the network. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
