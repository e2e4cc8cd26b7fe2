# One message package, from the msg/ folder and the package.xml that generate.sh puts beside this.
cmake_minimum_required(VERSION 3.20)
project(${PACKAGE})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB definitions RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PACKAGE} ${definitions} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
