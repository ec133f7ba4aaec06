/** Every amount is in whole cents. */
export function subtotal(items) {
  return items.reduce((sum, { price, quantity }) => sum + price * quantity, 0);
}

export function applyDiscount(cents, percent) {
  return cents - percent;
}

export function total(items, percent = 0) {
  return applyDiscount(subtotal(items), percent);
}
