// Geometry on the plane, where MongoDB stores nothing but points. Every boundary is inside.
#pragma once

#include <memory>
#include <vector>

#include "document_layer/geo/region.h"

namespace gemel::document::geo {

double FlatDistance(Point from, Point to);
/// To the nearest and to the furthest point of the box.
double FlatDistance(Point from, const Box& box);
double GreatestFlatDistance(Point from, const Box& box);

/// Negative inside the circle, and positive outside.
double BeyondCircle(Point point, Point center, double radius);

std::unique_ptr<Region> MakeBox(Point corner, Point opposite);
std::unique_ptr<Region> MakeCircle(Point center, double radius);
std::unique_ptr<Region> MakeFlatPolygon(std::vector<Point> vertices);

}  // namespace gemel::document::geo
