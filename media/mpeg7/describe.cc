#include "media/mpeg7/describe.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <glm/matrix.hpp>
#include <set>

#include "media/x3d/graph.h"
#include "media/x3d/survey.h"

namespace gemel::media {
namespace {

using pugi::xml_node;
using std::numbers::pi;
using x3d::Node;
using x3d::Vector;

// The description of a scene of any size can then be stored. The scene's own figures count all.
constexpr std::size_t kMostListed = 4000;
// As in MPEG-7's DominantColorType.
constexpr std::size_t kMostDominantColours = 8;

/// Twelve digits hide the rounding errors of the arithmetic. Adding zero turns -0 into 0.
std::string Spelt(double number) { return fmt::format("{:.12g}", number + 0.0); }

std::string Spelt(const Vector& v, std::string_view gap = " ") {
  return fmt::format("{1}{0}{2}{0}{3}", gap, Spelt(v.x), Spelt(v.y), Spelt(v.z));
}

std::string Spelt(const x3d::Rotation& turn) { return Spelt(turn.axis) + ' ' + Spelt(turn.angle); }

std::string_view Truth(bool is_true) { return is_true ? "true" : "false"; }

using Attributes = std::initializer_list<std::pair<const char*, std::string_view>>;

/// Empty attributes are left out.
xml_node Add(xml_node parent, const char* name, Attributes attributes = {}) {
  xml_node element = parent.append_child(name);
  for (const auto& [attribute, value] : attributes) {
    if (!value.empty()) element.append_attribute(attribute).set_value(value.data(), value.size());
  }
  return element;
}

void AddText(xml_node parent, const char* name, std::string_view text) {
  if (!text.empty()) parent.append_child(name).text().set(text.data(), text.size());
}

xml_node AddDescriptor(xml_node parent, std::string_view type) {
  return Add(parent, "Descriptor", {{"xsi:type", type}});
}

void AddLocator(xml_node content, std::string_view address) {
  AddText(Add(Add(content, "Multimedia"), "MediaLocator"), "MediaUri", address);
}

void AddBox(xml_node parent, const x3d::Box& box) {
  if (box.empty()) return;
  const xml_node descriptor = AddDescriptor(parent, "BoundingBox3DType");
  const Vector size = box.size();
  const Vector centre = box.centre();
  Add(descriptor, "BoundingBox3DSize",
      {{"BoxWidth", Spelt(size.x)}, {"BoxHeight", Spelt(size.y)}, {"BoxDepth", Spelt(size.z)}});
  Add(descriptor, "BoundingBox3DCenter",
      {{"BoxCenterW", Spelt(centre.x)},
       {"BoxCenterH", Spelt(centre.y)},
       {"BoxCenterD", Spelt(centre.z)}});
}

void AddColours(xml_node parent, std::span<const ColourShare> colours) {
  const xml_node dominant = Add(parent, "DominantColor3D", {{"xsi:type", "DominantColorType"}});
  AddText(dominant, "SpatialCoherency", "0");
  for (const auto& [colour, share] :
       colours.first(std::min(colours.size(), kMostDominantColours))) {
    const xml_node value = Add(dominant, "Value");
    AddText(value, "Percentage", Spelt(share));
    AddText(value, "Index", fmt::to_string(fmt::join(colour.channels, " ")));
  }
}

/// Three figures that stay the same when a scene is moved or turned: its radius of gyration, and
/// how far from a line (0) and from a plane (0) it is towards a ball (1).
Vector SpreadOf(const x3d::Moments& moments) {
  const x3d::Matrix covariance = moments.Covariance();
  const double trace = covariance[0][0] + covariance[1][1] + covariance[2][2];
  if (trace <= 0) return Vector(0);
  const x3d::Matrix unit = covariance * (3 / trace);
  const x3d::Matrix square = unit * unit;
  const double pairwise_products = (3 * 3 - square[0][0] - square[1][1] - square[2][2]) / 2;
  return {std::sqrt(trace), pairwise_products / 3, glm::determinant(unit)};
}

struct SpotAngles {
  double beam_width;
  double cut_off;
};

SpotAngles UsualSpotAngles(double version) {
  if (version >= 4) return {3 * pi / 16, pi / 2};
  return version >= 3.3 ? SpotAngles{pi / 4, pi / 2} : SpotAngles{pi / 2, pi / 4};
}

Vector UnitOr(const Vector& vector, const Vector& otherwise) {
  return glm::length(vector) > 0 ? glm::normalize(vector) : otherwise;
}

class Writer {
 public:
  Writer(const x3d::Source& scene, const x3d::Graph& graph, const Notify& notify)
      : scene_(scene), graph_(graph), notify_(notify), survey_(SurveyOf(graph.root(), notify)) {
    for (const x3d::Route& route : graph.routes())
      animators_.emplace(route.to_node, route.from_node);
  }

  Description Write() && {
    const xml_node root = Add(document_, "Mpeg7",
                              {{"xmlns", "urn:mpeg:mpeg7:schema:2001"},
                               {"xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance"}});
    WriteHead(Add(root, "Description", {{"xsi:type", "ContentEntityType"}}));
    collections_ = Add(Add(Add(root, "Description", {{"xsi:type", "ContentEntityType"}}),
                           "MultimediaContent", {{"xsi:type", "MultimediaCollectionType"}}),
                       "StructuredCollection");
    WriteWhole();
    for (const x3d::SurveyedShape& shape : survey_.shapes) {
      WriteShape(shape);
      if (const Node* appearance = shape.shape->Find({"Appearance"})) WriteTextures(*appearance);
    }
    for (const auto& [node, placement] : survey_.others) {
      const std::string_view type = node->type();
      if (type.ends_with("Light")) WriteLight(*node, placement);
      if (type == "Viewpoint" || type == "OrthoViewpoint") WriteViewpoint(*node, placement);
      if (type == "PositionInterpolator" || type == "OrientationInterpolator") WriteMotion(*node);
      if (type == "Anchor") WriteAnchor(*node);
    }
    for (const x3d::Route& route : graph_.routes()) WriteRoute(route);
    description_.xml = PrintXml(document_);
    return std::move(description_);
  }

 private:
  struct Listing {
    xml_node collection;
    std::size_t count = 0;
  };

  /// Adds an entry to the collection `id`, which is made on first use. Past the limit the entry is
  /// null, and pugixml ignores whatever is added to it.
  xml_node List(std::string_view id, std::string_view name,
                const char* kind = "DescriptorCollection") {
    Listing& listing = listings_[id];
    if (++listing.count == 1) {
      listing.collection =
          Add(collections_, "Collection", {{"xsi:type", fmt::format("{}Type", kind)}, {"id", id}});
    }
    if (listing.count <= kMostListed) {
      return Add(listing.collection, kind,
                 {{"id", fmt::format("{}_{}", id, listing.count)}, {"name", name}});
    }
    notify_(fmt::format("its figures count everything, but its XML lists only the first {} {}",
                        kMostListed, id));
    return {};
  }

  void WriteHead(xml_node description) {
    const xml_node x3d = scene_.xml.root();
    const auto meta = [&](const char* name) {
      return x3d.child("head")
          .find_child_by_attribute("meta", "name", name)
          .attribute("content")
          .value();
    };
    const xml_node metadata = Add(description, "DescriptionMetadata");
    AddText(metadata, "Version", x3d.attribute("version").value());
    AddText(metadata, "PrivateIdentifier", meta("identifier"));
    AddText(metadata, "Profile3D", x3d.attribute("profile").value());
    AddText(metadata, "Summary", meta("description"));
    AddText(metadata, "Creator", meta("creator"));
    AddText(metadata, "Rights", meta("rights"));
    AddLocator(Add(description, "MultimediaContent", {{"xsi:type", "MultimediaType"}}),
               scene_.path);
  }

  void WriteWhole() {
    Palette palette;
    for (const x3d::SurveyedShape& shape : survey_.shapes) {
      description_.shapes[std::string(shape.geometry->type())] += shape.instances;
      description_.bounds.Add(shape.bounds);
      description_.volume += shape.volume;
      for (const auto& [colour, share] : shape.colours) {
        palette[colour] += share * static_cast<double>(shape.instances);
      }
    }
    description_.colours = SharesOf(palette);
    const Vector spread = SpreadOf(survey_.moments);
    const double extent = description_.bounds.empty() ? 0 : glm::length(description_.bounds.size());
    if (!std::isfinite(description_.volume + extent + glm::length(spread))) {
      throw Refusal("it is too large to be measured");
    }

    const xml_node entry = List("Scene", "");
    AddBox(entry, description_.bounds);
    const xml_node whole = Add(AddDescriptor(entry, "Scene3DType"), "Scene3D",
                               {{"volume", Spelt(description_.volume)}});
    for (const auto& [type, count] : description_.shapes) {
      Add(whole, "ShapeCount", {{"ObjectType", type}, {"instances", std::to_string(count)}});
    }
    std::array<std::int32_t, kBins> weights{};
    for (const auto& [bin, weight] : HistogramOf(palette)) weights[bin] = weight;
    AddText(whole, "ColorHistogram", fmt::to_string(fmt::join(weights, " ")));
    AddText(whole, "Spread", Spelt(spread));
  }

  void WriteShape(const x3d::SurveyedShape& shape) {
    const xml_node entry = List("Geometries", shape.shape->def_name());
    AddBox(entry, shape.bounds);
    const Node& geometry = *shape.geometry;
    AddColours(Add(AddDescriptor(entry, "Geometry3DType"), "Geometry3D",
                   {{"ObjectType", geometry.type()},
                    {"DEF", geometry.def_name()},
                    {"convex", geometry.Text("convex")},
                    {"creaseAngle", geometry.Text("creaseAngle")},
                    {"instances", std::to_string(shape.instances)},
                    {"volume", Spelt(shape.volume)}}),
               shape.colours);
  }

  void WriteTextures(const Node& node) {
    if (!searched_.insert(&node).second) return;
    for (const x3d::Child& child : node.children) WriteTextures(*child.node);
    const std::string_view type = node.type();
    const bool is_image =
        type.starts_with("Image") || type.starts_with("Pixel") || type == "MovieTexture";
    if (!is_image) return;
    const xml_node entry =
        List("Textures", node.def_name().empty() ? type : node.def_name(), "ContentCollection");
    for (const std::string& url : node.Strings("url")) {
      AddLocator(Add(entry, "Content", {{"xsi:type", "MultimediaType"}}), url);
    }
  }

  void WriteLight(const Node& light, const x3d::Placement& placement) {
    constexpr double kUsualRadius = 100;
    const bool is_directional = light.type() == "DirectionalLight";
    const bool is_spot = light.type() == "SpotLight";
    const SpotAngles usual = UsualSpotAngles(light.source->version());

    const xml_node descriptor = AddDescriptor(List("Lightings", ""), "Lighting3DType");
    Add(descriptor, "Lighting3D",
        {{"name", light.def_name()},
         {"lightingType", light.type()},
         {"isOn", Truth(light.Flag("on", true))},
         {"usedGlobally", Truth(light.Flag("global", !is_directional))}});
    Add(descriptor, "Lighting3DCharacteristics",
        {{"ambientIntensity", Spelt(light.Number("ambientIntensity", 0))},
         {"intensity", Spelt(light.Number("intensity", 1))},
         {"beamWidth", is_spot ? Spelt(light.Angle("beamWidth", usual.beam_width)) : ""},
         {"cutOffAngle", is_spot ? Spelt(light.Angle("cutOffAngle", usual.cut_off)) : ""},
         {"radius", is_directional ? "" : Spelt(light.Length("radius", kUsualRadius))}});

    const xml_node specs = Add(descriptor, "Lighting3DSpecs");
    if (!is_directional)
      AddText(specs, "Attenuation", Spelt(light.Triple("attenuation", {1, 0, 0})));
    const Vector colour = light.Triple("color", Vector(1));
    AddColours(specs,
               std::array{ColourShare{Colour::FromFractions(colour.x, colour.y, colour.z), 1}});
    if (is_directional || is_spot) {
      const Vector direction = placement.linear * light.Triple("direction", {0, 0, -1});
      AddText(specs, "Direction", Spelt(UnitOr(direction, direction)));
    }
    if (!is_directional) AddText(specs, "Location", Spelt(placement * light.Point("location")));
  }

  void WriteViewpoint(const Node& viewpoint, const x3d::Placement& placement) {
    constexpr Vector kUsualPosition(0, 0, 10);
    const auto animator = animators_.find(viewpoint.def_name());
    const bool is_animated = animator != animators_.end();
    const bool has_angle = viewpoint.type() == "Viewpoint";
    const xml_node descriptor =
        AddDescriptor(List("Viewpoints", viewpoint.def_name()), "Viewpoint3DType");
    Add(descriptor, "Viewpoint3D",
        {{"description", viewpoint.Text("description")},
         {"isAnimated", Truth(is_animated)},
         {"animatedBy", is_animated ? animator->second : ""},
         {"fieldOfView", has_angle ? Spelt(viewpoint.Angle("fieldOfView", pi / 4)) : ""}});

    // The placement may stretch or mirror, and a camera does neither.
    const x3d::Matrix axes = placement.linear * MatrixOf(viewpoint.Turn("orientation"));
    const Vector back = UnitOr(axes[2], {0, 0, 1});
    const Vector right = UnitOr(glm::cross(axes[1], back), {1, 0, 0});
    const xml_node position = Add(descriptor, "Viewpoint3DPosition");
    AddText(position, "Orientation",
            Spelt(x3d::RotationOf({right, glm::cross(back, right), back})));
    AddText(position, "Position", Spelt(placement * viewpoint.Point("position", kUsualPosition)));
    AddText(position, "CenterOfRotation", Spelt(placement * viewpoint.Point("centerOfRotation")));
  }

  void WriteMotion(const Node& interpolator) {
    const xml_node descriptor =
        Add(List("Interactions", interpolator.def_name()), "Descriptor",
            {{"xsi:type", "MotionTrajectoryType"}, {"motionType", interpolator.type()}});
    const xml_node parameters = Add(descriptor, "Params");
    AddText(parameters, "KeyTimePoint", interpolator.Text("key"));
    AddText(Add(parameters, "InterpolationFunctions"), "KeyValue", interpolator.Text("keyValue"));
  }

  xml_node AddInteraction(std::string_view name, std::string_view trigger) {
    const xml_node descriptor = AddDescriptor(List("Interactions", name), "Interactivity3DType");
    AddText(descriptor, "TriggerSource", trigger);
    return descriptor;
  }

  void WriteAnchor(const Node& anchor) {
    Add(AddInteraction(anchor.def_name(), "UserDefined"), "Anchor",
        {{"description", anchor.Text("description")}, {"url", anchor.Text("url")}});
  }

  void WriteRoute(const x3d::Route& route) {
    const std::string_view trigger = route.from_type != "Script" ? "UserDefined"
                                     : route.from_has_url        ? "ExternalScript"
                                                                 : "InternalScript";
    Add(AddInteraction("", trigger), "Route",
        {{"fromNode", route.from_node},
         {"fromNodeType", route.from_type},
         {"fromField", route.from_field},
         {"toNode", route.to_node},
         {"toNodeType", route.to_type},
         {"toField", route.to_field}});
  }

  const x3d::Source& scene_;
  const x3d::Graph& graph_;
  const Notify& notify_;
  x3d::Survey survey_;
  std::map<std::string_view, std::string_view> animators_;
  std::set<const Node*> searched_;
  pugi::xml_document document_;
  xml_node collections_;
  std::map<std::string_view, Listing> listings_;
  Description description_;
};

}  // namespace

std::string Description::Json() const {
  std::vector<std::string> counts;
  counts.reserve(shapes.size());
  for (const auto& [type, count] : shapes) {
    // An XML name holds nothing that JSON would escape.
    counts.push_back(fmt::format(R"("{}": {})", type, count));
  }
  std::vector<std::string> shares;
  shares.reserve(colours.size());
  for (const auto& [colour, share] : colours) {
    shares.push_back(fmt::format(R"({{"colour": "{}", "rgb": [{}], "share": {}}})", colour.Hex(),
                                 fmt::join(colour.channels, ", "), Spelt(share)));
  }
  const std::string box = bounds.empty()
                              ? R"("min": null, "max": null)"
                              : fmt::format(R"("min": [{}], "max": [{}])", Spelt(bounds.min, ", "),
                                            Spelt(bounds.max, ", "));
  return fmt::format(
      "{{\n  \"shapes\": {{{}}},\n  \"bounds\": {{{}}},\n  \"volume\": {},\n  \"colours\": "
      "[{}]\n}}\n",
      fmt::join(counts, ", "), box, Spelt(volume), fmt::join(shares, ",\n              "));
}

bool IsX3d(xml_node root) {
  constexpr std::array<std::string_view, 5> kRoots{"X3D", "Scene", "Group", "Transform", "Shape"};
  return std::ranges::count(kRoots, root.name()) > 0;
}

Description Describe(const x3d::Source& scene, const Notify& notify) {
  if (!IsX3d(scene.xml.root())) {
    throw Refusal(
        fmt::format("this is not an X3D scene: its root is <{}>", scene.xml.root().name()));
  }
  std::set<std::string> notes;
  const Notify once = [&](const std::string& note) {
    if (notes.insert(note).second) notify(note);
  };
  const x3d::Graph graph(scene, once);
  return Writer(scene, graph, once).Write();
}

}  // namespace gemel::media
